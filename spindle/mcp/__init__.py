"""`spindle mcp`: one scope, as tools for an agent."""
