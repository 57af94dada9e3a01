"""goalq's tools are the shop's tasks, which go on running on the shop's workers."""

import shop

import goalq

find_order = goalq.celery_tool(shop.find_order, effect="read")
trace_parcel = goalq.celery_tool(shop.trace_parcel, effect="idempotent")
refund = goalq.celery_tool(shop.refund, approval=lambda amount: amount > 100)
send_email = goalq.celery_tool(shop.send_email)
