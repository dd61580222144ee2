"""A small world with a transform for each way of narrowing and owning, and the same results in plain Python."""

from collections import Counter

from onto_transform import Input, Output, WorldTransform


def to(target, on_delete):
    return {"type": "string", "references": target, "on_delete": on_delete}


SCHEMA = {
    "entity": {
        "Customer": {
            "properties": {
                "id": "string",
                "tier": "int",
                "note": "string",
                "open_orders": "int",
                "spend": "int",
                "balance": "int",
            }
        },
        "Product": {"properties": {"id": "string", "price": "int", "name": "string", "sold": "int"}},
        "Order": {
            "properties": {"id": "string", "customer_id": to("Customer", "set_null"), "open": "bool", "total": "int"}
        },
        "Line": {
            "properties": {
                "id": "int",
                "order_id": to("Order", "cascade"),
                "product_id": to("Product", "set_null"),
                "quantity": "int",
            }
        },
        "Transfer": {
            "properties": {
                "id": "int",
                "from_id": to("Customer", "cascade"),
                "to_id": to("Customer", "set_null"),
                "amount": "int",
            }
        },
        "Alert": {"properties": {"id": "string"}},
        "Badge": {"properties": {"id": "string", "tier": "int"}},
        "Receipt": {"properties": {"id": "string", "order_id": to("Order", "set_null"), "total": "int"}},
        "Profile": {
            "properties": {
                "id": "string",
                "customer_id": to("Customer", "set_null"),
                "level": "int",
                "remark": "string",
            }
        },
    },
    "link": {
        "BigSpender": {"source": "Customer", "target": "Alert", "create_target": True, "properties": {"spend": "int"}}
    },
}
BIG_SPEND = 40


@WorldTransform(name="open-orders", per="Customer", max_change_ratio=1)
class OpenOrders:
    """One hop. A badge has no reference to its owner, and passes on with its order."""

    customers = Input("Customer", properties=["tier"])
    orders = Input("Order", properties=["customer_id", "open"])
    counts = Output("Customer", properties=["open_orders"])
    badges = Output("Badge")

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            still_open = ctx.read(self.orders).filter(customer_id=customer.id, open=True)
            if len(still_open):
                ctx.update(self.counts, customer.id, {"open_orders": len(still_open)})
                ctx.create(self.badges, {"id": f"badge-{still_open.first().id}", "tier": customer.tier})


@WorldTransform(name="spend", per="Customer", max_change_ratio=1)
class Spend:
    """Three hops. It writes cells, links with their targets, and rows two hops out."""

    customers = Input("Customer", properties=[])
    orders = Input("Order", properties=["customer_id"])
    lines = Input("Line", properties=["order_id", "product_id", "quantity"])
    products = Input("Product", properties=["price"])
    spend = Output("Customer", properties=["spend"])
    totals = Output("Order", properties=["total"])
    alerts = Output("BigSpender", relationship=True)
    receipts = Output("Receipt")

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            spend = 0
            for order in ctx.read(self.orders).filter(customer_id=customer.id):
                lines = [line for line in ctx.read(self.lines).filter(order_id=order.id) if line.product_id]
                total = sum(line.quantity * ctx.read_entity("Product", line.product_id).price for line in lines)
                if total:
                    ctx.update(self.totals, order.id, {"total": total})
                    ctx.create(self.receipts, {"id": f"receipt-{order.id}", "order_id": order.id, "total": total})
                spend += total
            ctx.update(self.spend, customer.id, {"spend": spend})
            if spend > BIG_SPEND:
                link = {"source_id": customer.id, "target_id": f"alert-{customer.id}", "spend": spend}
                ctx.create_relationship(self.alerts, link)


@WorldTransform(name="balance", per="Customer", max_change_ratio=1)
class Balance:
    """SQL over an input that is narrowed along two references."""

    customers = Input("Customer", properties=[])
    transfers = Input("Transfer", via=["from_id", "to_id"])
    balances = Output("Customer", properties=["balance"])

    def compute(self, ctx):
        query = """
            SELECT id, sum(amount) AS balance FROM customers JOIN (
                SELECT to_id AS id, amount FROM transfers UNION ALL SELECT from_id, -amount FROM transfers
            ) moves USING (id) GROUP BY id
        """
        ctx.write(self.balances, ctx.sql(query))


@WorldTransform(name="profiles", per="Customer", max_change_ratio=1)
class Profiles:
    """Downstream of `Spend`. It creates rows in a type that has a property of somebody else's."""

    customers = Input("Customer", properties=["spend"])
    profiles = Output("Profile", properties=["customer_id", "level"])

    def compute(self, ctx):
        for customer in ctx.read(self.customers):
            if customer.spend:
                values = {"id": f"profile-{customer.id}", "customer_id": customer.id, "level": customer.spend // 10}
                ctx.create(self.profiles, values)


@WorldTransform(name="sold", incremental=True, max_change_ratio=1)
class Sold:
    """Hand-written increments."""

    products = Input("Product", properties=[], incremental=True)
    lines = Input("Line", properties=["product_id", "quantity"], incremental=True)
    sold = Output("Product", properties=["sold"])

    def compute(self, ctx):
        lines = [*ctx.read_changes(self.lines), *ctx.read_changes(self.lines, removed=True)]
        touched = {line.product_id for line in lines} | {product.id for product in ctx.read_changes(self.products)}
        for product in touched - {None}:
            if ctx.read_entity("Product", product) is not None:
                sold = sum(line.quantity for line in ctx.read_related("Line", product_id=product))
                ctx.update(self.sold, product, {"sold": sold})


def read(ref, table):
    return ref.sql(f'SELECT * FROM "{table}"').to_pylist()


def column(rows, name):
    return {row["id"]: row[name] for row in rows}


def written(ref):
    """What the transforms wrote, by transform."""
    customers = read(ref, "Customer")
    links = read(ref, "BigSpender")
    return {
        OpenOrders: (column(customers, "open_orders"), column(read(ref, "Badge"), "tier")),
        Spend: (
            column(customers, "spend"),
            column(read(ref, "Order"), "total"),
            {(link["source_id"], link["target_id"]): link["spend"] for link in links},
            {row["id"]: (row["order_id"], row["total"]) for row in read(ref, "Receipt")},
        ),
        Balance: column(customers, "balance"),
        Profiles: {
            row["id"]: (row["customer_id"], row["level"]) for row in read(ref, "Profile") if row["level"] is not None
        },
        Sold: column(read(ref, "Product"), "sold"),
    }


def expected(ref):
    """The same as `written`, worked out from the inputs alone."""
    customers, orders, lines, transfers = (read(ref, name) for name in ("Customer", "Order", "Line", "Transfer"))
    tier, price = column(customers, "tier"), column(read(ref, "Product"), "price")
    buyer = {order["id"]: order["customer_id"] for order in orders if order["customer_id"]}
    still_open = {c: sorted(o["id"] for o in orders if o["customer_id"] == c and o["open"]) for c in tier}
    total, spend, sold, balance = Counter(), Counter(), Counter(), Counter()
    for line in lines:
        sold[line["product_id"]] += line["quantity"]
        if line["product_id"] and line["order_id"] in buyer:
            cost = line["quantity"] * price[line["product_id"]]
            total[line["order_id"]] += cost
            spend[buyer[line["order_id"]]] += cost
    for transfer in transfers:
        balance[transfer["to_id"]] += transfer["amount"]
        balance[transfer["from_id"]] -= transfer["amount"]
    return {
        OpenOrders: (
            {c: len(ids) or None for c, ids in still_open.items()},
            {f"badge-{ids[0]}": tier[c] for c, ids in still_open.items() if ids},
        ),
        Spend: (
            {c: spend[c] for c in tier},
            {order["id"]: total[order["id"]] or None for order in orders},
            {(c, f"alert-{c}"): spend[c] for c in tier if spend[c] > BIG_SPEND},
            {f"receipt-{order}": (order, amount) for order, amount in total.items() if amount},
        ),
        Balance: {c: balance.get(c) for c in tier},
        Profiles: {f"profile-{c}": (c, spend[c] // 10) for c in tier if spend[c]},
        Sold: {product: sold[product] for product in price},
    }


def open_market(branch, size=8):
    """`size` customers, each with two orders of one line and a transfer to the next; and three products."""
    branch.apply_schema(SCHEMA)
    with branch.transaction("Open the market") as tx:
        tx.upsert("Alert", {"id": "by-hand"})
        for p in range(3):
            tx.upsert("Product", {"id": f"p{p}", "price": 5 * (p + 1)})
        for c in range(size):
            tx.upsert("Customer", {"id": f"c{c}", "tier": c % 3})
            tx.upsert("Transfer", {"id": c, "from_id": f"c{c}", "to_id": f"c{(c + 1) % size}", "amount": c + 1})
            for o in (2 * c, 2 * c + 1):
                tx.upsert("Order", {"id": f"o{o}", "customer_id": f"c{c}", "open": o % 3 > 0})
                tx.upsert("Line", {"id": o, "order_id": f"o{o}", "product_id": f"p{c % 3}", "quantity": 1 + o % 2})
    return branch
