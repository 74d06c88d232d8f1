"""What a teacher should do next. docs/advice.md gives each rule and how well it works."""
