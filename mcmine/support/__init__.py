"""What every layer needs: errors, compilation, plug-ins and the drawing hook."""
