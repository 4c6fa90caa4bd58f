"""SQLite: schema, migrations, atoms and their history."""
