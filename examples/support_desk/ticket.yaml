params:
  order: string
steps:
  - {id: order, tool: find_order, args: {number: "${params.order}"}}
  - {id: trace, tool: trace_parcel, args: {number: "${params.order}"}, depends_on: [order]}
  # After three days with no word, the ticket goes on as if the parcel were lost.
  - id: carrier
    tool: wait_for
    args: {signal: "carrier:${params.order}", timeout_seconds: 259200}
    depends_on: [trace]
    optional: true
  - id: refund
    tool: refund
    args: {number: "${params.order}", amount: "${order.paid}"}
    when: not ${carrier.found}
  - id: reply
    task: Email the customer of order ${params.order} what the carrier said and what was done.
    tools: [send_email]
    depends_on: [order, carrier]
    soft_depends_on: [refund]
