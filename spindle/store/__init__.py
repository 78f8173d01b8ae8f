"""Lance tables, changed in whole commits. Nothing else imports lancedb."""
