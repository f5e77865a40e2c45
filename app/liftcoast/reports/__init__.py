"""The words and tables that every view shares, and PDF, XLSX and CSV files."""
