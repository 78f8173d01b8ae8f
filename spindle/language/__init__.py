"""What Spindle knows about text, in English and Vietnamese: terms, names, laws and dates."""
