"""What users read: report.json, the terminal summary and the predictions."""
