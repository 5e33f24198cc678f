"""What evoprot stores. Each format is versioned data, and reading one runs no code."""
