goal: Replace the project's print calls with logging, and keep its tests passing.
steps:
  - id: find
    tool: find_prints
  - id: tests_before
    tool: run_tests
  - id: levels
    task: Choose a logging level for each print call that was found, in the same order.
    depends_on: find
    output_schema:
      type: array
      items: {enum: [debug, info, warning, error]}
  - id: diff
    tool: preview_changes
    args:
      levels: ${levels}
  - id: write
    tool: apply_changes
    args:
      levels: ${levels}
      diff: ${diff}
    depends_on: tests_before
  - id: tests_after
    tool: run_tests
    depends_on: write
  - id: report
    task: Say in two sentences what was changed, and whether the tests still pass.
    depends_on: [write, tests_before, tests_after]
