"""Finding, listing and starting plugins."""
