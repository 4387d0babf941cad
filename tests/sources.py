"""One order's event as each source writes it, with the personal fields that must go no further."""

from datetime import UTC, datetime, timedelta, timezone

from tests.deployment import START

PERSONAL = "private-street"
_CUSTOMER = {"email": f"{PERSONAL}@example.com", "address": {"line": PERSONAL, "country": "DE"}}
# Above 2^53, where a float would join neighbours.
_LARGE = 820_982_911_946_154_500


def _at(second, hours=0):
    return (
        datetime.fromtimestamp(START + second, UTC).astimezone(timezone(timedelta(hours=hours))).isoformat()
    )


def title(item):
    return f"Product {item}"


def shopify(order, made, changed, items, cancelled=False):
    return {
        "id": _LARGE + order,
        "created_at": _at(made, -5),
        "updated_at": _at(changed, -5),
        "cancelled_at": _at(changed, -5) if cancelled else None,
        "financial_status": "paid",
        "test": False,
        "customer": _CUSTOMER,
        "line_items": [
            {"product_id": item, "sku": "", "title": title(item), "quantity": 1, "current_quantity": 1}
            for item in items
        ],
    }


def segment(order, made, changed, items, cancelled=False):
    products = [{"product_id": str(item), "name": title(item), "price": 9.5} for item in items]
    return {
        "type": "track",
        "event": "Order Refunded" if cancelled else "Order Completed" if made == changed else "Order Updated",
        "timestamp": _at(changed),
        "context": {"traits": _CUSTOMER},
        "properties": {"order_id": f"o-{order}"} | ({} if cancelled else {"products": products}),
    }


def ga4(order, made, changed, items, cancelled=False):
    return {
        "event_name": "refund" if cancelled else "purchase",
        "event_timestamp": str((START + changed) * 10**6),
        "user_id": PERSONAL,
        "ecommerce": {"transaction_id": f"T{order}"},
        "items": [{"item_id": str(item), "item_name": title(item), "quantity": "1"} for item in items],
    }


def woocommerce(order, made, changed, items, cancelled=False):
    return {
        "id": 700 + order,
        "status": "cancelled" if cancelled else "processing",
        "date_created_gmt": _at(made)[:19],
        "date_modified_gmt": _at(changed)[:19],
        "billing": _CUSTOMER,
        "line_items": [{"product_id": item, "name": title(item), "quantity": 2} for item in items],
    }


def commercetools(order, made, changed, items, cancelled=False):
    message = {
        "id": f"message-{order}-{changed}",
        "resource": {"typeId": "order", "id": f"o-{order}"},
        "resourceVersion": 1 + changed - made,
        "createdAt": _at(changed),
    }
    if cancelled:
        return message | {"type": "OrderStateChanged", "orderState": "Cancelled", "oldOrderState": "Open"}
    lines = [{"variant": {"sku": str(item)}, "name": {"en": title(item)}, "quantity": 1} for item in items]
    whole = {"id": f"o-{order}", "createdAt": _at(made), "orderState": "Open", "shippingAddress": _CUSTOMER}
    return message | {"type": "OrderCreated", "order": whole | {"lineItems": lines}}


def square(order, made, changed, items, cancelled=False):
    return {
        "id": f"o-{order}",
        "created_at": _at(made),
        "version": 1 + changed - made,
        "state": "CANCELED" if cancelled else "COMPLETED",
        "fulfillments": [{"recipient": _CUSTOMER}],
        "line_items": [
            {"catalog_object_id": str(item), "name": title(item), "quantity": "1"} for item in items
        ],
    }


def debezium(op, order, line, item, changed, quantity=1):
    row = {"id": line, "order_id": order, "product_id": item, "quantity": quantity, "note": PERSONAL}
    return {
        "before": row if op == "d" else None,
        "after": None if op == "d" else row,
        "source": {"connector": "postgresql", "table": "order_lines", "ts_ms": (START + changed) * 1000},
        "op": op,
        "ts_ms": (START + changed) * 1000 + 250,
    }


WHOLE_ORDERS = {
    source.__name__: source for source in (shopify, segment, ga4, woocommerce, commercetools, square)
}
# What shares each source's topic, and is no sale.
NO_SALES = {
    "shopify": shopify(99, 1, 1, [1, 2]) | {"test": True},
    "segment": {"type": "track", "event": "Product List Viewed", "properties": {"products": "1,2"}},
    "ga4": ga4(99, 1, 1, [1, 2]) | {"event_name": "add_to_cart"},
    "woocommerce": woocommerce(99, 1, 1, [1, 2]) | {"status": "pending"},
    "commercetools": {"type": "OrderStateChanged", "orderState": "Complete", "resource": {"id": "o-1"}},
    "square": square(99, 1, 1, [1, 2]) | {"state": "DRAFT"},
    "debezium": None,
}


def in_connect(event):
    return {"schema": {"type": "struct", "fields": []}, "payload": event}


def in_cloud_event(event):
    return {"specversion": "1.0", "id": "e-1", "type": "com.example.order", "source": "/shop", "data": event}
