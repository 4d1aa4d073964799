"""The selectors' fast engine: a large linear program through small ones. It only proposes."""
