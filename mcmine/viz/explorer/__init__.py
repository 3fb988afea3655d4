"""The board explorer: one session and one component, behind a widget and a served page."""
