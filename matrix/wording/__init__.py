"""Every sentence that readers see, in both languages, and how cells become sentences."""
