"""The whole of Northwind, loaded and transformed, against SQLite on the same files."""

import csv
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from onto_transform import Input, Output, WorldTransform
from ontoworld.testing import rows

FILES = {
    "Category": "categories",
    "Customer": "customers",
    "Employee": "employees",
    "EmployeeTerritory": "employee_territories",
    "Order": "orders",
    "OrderLine": "order_details",
    "Product": "products",
    "Region": "regions",
    "Shipper": "shippers",
    "Supplier": "suppliers",
    "Territory": "territories",
}


@pytest.fixture
def northwind(main, shared_data):
    main.apply_schema(Path(__file__).with_name("northwind.toml"))
    with main.transaction("Load Northwind") as tx:
        for entity_type, file in FILES.items():
            tx.load(entity_type, shared_data / "northwind" / f"{file}.csv", null="NULL")
    return main


@pytest.fixture
def oracle(shared_data):
    with closing(sqlite3.connect(":memory:")) as database:
        for name in FILES.values():
            with open(shared_data / "northwind" / f"{name}.csv", encoding="utf-8", newline="") as file:
                header, *lines = csv.reader(file)
            database.execute(f"CREATE TABLE {name} ({', '.join(header)})")
            places = ", ".join(["nullif(?, 'NULL')"] * len(header))
            database.executemany(f"INSERT INTO {name} VALUES ({places})", lines)
        yield database


def test_all_eleven_tables_load(northwind, oracle):
    for entity_type, file in FILES.items():
        assert [(northwind.count(entity_type),)] == oracle.execute(f"SELECT count(*) FROM {file}").fetchall()
    assert northwind.get("Territory", "01581")["territoryDescription"] == "Westboro"
    assert northwind.get("Employee", 2)["reportsTo"] is None
    northwind.world.verify()


@pytest.mark.parametrize("per", [None, "Customer"])
def test_revenue_and_overdue_orders_land_in_one_commit(northwind, oracle, per):
    @WorldTransform(name="accounts", per=per)
    class Accounts:
        customers = Input("Customer", properties=["customerID"])
        orders = Input("Order", properties=["customerID", "requiredDate", "shippedDate"])
        lines = Input("OrderLine")
        revenues = Output("Customer", properties=["revenue"])
        overdue = Output("Overdue", relationship=True)

        def compute(self, ctx):
            orders, lines = ctx.read(self.orders), ctx.read(self.lines)
            for customer in ctx.read(self.customers):
                revenue = 0
                for order in orders.filter(customerID=customer.customerID):
                    revenue += sum(
                        x.unitPrice * x.quantity * (1 - x.discount) for x in lines.filter(orderID=order.orderID)
                    )
                    if order.shippedDate and order.shippedDate > order.requiredDate:
                        days = (order.shippedDate - order.requiredDate).days
                        link = {"source_id": customer.customerID, "target_id": order.orderID, "days": days}
                        ctx.create_relationship(self.overdue, link)
                ctx.update(self.revenues, customer.customerID, {"revenue": revenue})

    before = northwind.head
    result = northwind.run(Accounts).raise_for_status()
    assert northwind.log(limit=2) == [result.commit, before]
    assert result.processed_count == 91

    revenues = oracle.execute("""
        SELECT customerID, total(unitPrice * quantity * (1 - discount))
        FROM customers LEFT JOIN orders USING (customerID) LEFT JOIN order_details USING (orderID) GROUP BY 1
    """)
    ours = {row["customerID"]: float(row["revenue"]) for row in rows(northwind, "Customer")}
    assert ours == pytest.approx(dict(revenues), rel=1e-12)
    overdue = oracle.execute("""
        SELECT customerID, orderID + 0, julianday(shippedDate) - julianday(requiredDate)
        FROM orders WHERE shippedDate > requiredDate
    """).fetchall()
    assert overdue
    assert {(link["source_id"], link["target_id"], link["days"]) for link in rows(northwind, "Overdue")} == set(overdue)
