"""Strategies as people read them: words, tables, and PDF, XLSX and CSV files."""
