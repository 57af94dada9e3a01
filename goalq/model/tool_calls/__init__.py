"""Reading tool calls from a model's reply, in whatever form it wrote them."""
