"""Work that takes many analyses of one ini file."""
