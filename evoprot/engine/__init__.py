"""The evolutionary loop. It knows the contracts, and no component or recipe by name."""
