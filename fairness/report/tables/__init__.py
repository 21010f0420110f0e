"""The tables of the chapter as data. Their titles and notes are in the templates."""
