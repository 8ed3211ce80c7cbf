# The tools come from the active environment: pip install -e ".[lint]"
repos:
  - repo: local
    hooks:
      - {id: ruff-check, name: ruff check, entry: ruff check --fix, language: system, types: [python]}
      - {id: ruff-format, name: ruff format, entry: ruff format, language: system, types: [python]}
      - {id: mypy, name: mypy, entry: mypy, language: system, files: ^src/, pass_filenames: false}
      - {id: imports, name: import rules, entry: lint-imports, language: system, files: ^src/, pass_filenames: false}
