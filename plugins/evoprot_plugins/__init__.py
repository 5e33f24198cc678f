"""The built-in components. They load through entry points, like any other plugin."""
