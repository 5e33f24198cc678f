"""What is to be predicted. Each kind has a module, and no other code asks which kind it has."""
