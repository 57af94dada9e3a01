goal: Write a short report that compares the Go web frameworks Gin, Echo and Fiber, and save it.
steps:
  - id: gin
    tool: framework_notes
    args: {name: gin}
  - id: echo
    tool: framework_notes
    args: {name: echo}
  - id: fiber
    tool: framework_notes
    args: {name: fiber}
  - id: speed
    tool: benchmarks
    args: {source: latest}
  - id: text
    task: Write the report in Markdown.
    depends_on: [gin, echo, fiber, speed]
    expected_output: A table of the three, the source of the speed figures, and a recommendation.
    strategy: reflect
  - id: save
    tool: save_report
    args:
      text: ${text}
