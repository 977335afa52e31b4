"""Count rules, fitted to series of counts."""
