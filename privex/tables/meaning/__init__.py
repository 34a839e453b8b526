"""What a table's columns mean: their encoding, people, identifiers, constraints and schema."""
