goal: Write a short report that compares the Go web frameworks Gin, Echo and Fiber, and save it.
steps:
  - id: gin
    tool: framework_notes
    args: {name: gin}
    estimated_seconds: 1
  - id: echo
    tool: framework_notes
    args: {name: echo}
    estimated_seconds: 1
  - id: fiber
    tool: framework_notes
    args: {name: fiber}
    estimated_seconds: 1
  - id: speed
    tool: benchmarks
    args: {source: latest}
    estimated_seconds: 1
  - id: text
    task: Write the report in Markdown.
    depends_on: [gin, echo, fiber, speed]
    expected_output: A table of the three, the source of the speed figures, and a recommendation.
    strategy: reflect
    estimated_seconds: 20
  - id: save
    tool: save_report
    args:
      text: ${text}
