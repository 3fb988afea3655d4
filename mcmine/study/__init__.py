"""From a config to a dataset to a comparison."""
