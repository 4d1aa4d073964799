"""Problems, solutions and answers as JSON files."""
