"""Lance tables, changed in whole commits. Nothing else imports lancedb."""

import os

os.environ.setdefault("LANCEDB_LOG", "off")  # Lance's failures also arrive as exceptions
