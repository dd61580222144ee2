"""Whatever happens to a world, an incremental run gives what a full run and plain Python give."""

import contextlib
import random
from collections import Counter

import pytest

import ontoworld as ow
from market import Balance, OpenOrders, Profiles, Sold, Spend, column, expected, open_market, read, written

ROUNDS = 12
SUITES = {"one hop": [OpenOrders, Balance, Sold], "three hops": [Spend, Profiles]}


class Editor:
    """Makes random edits to inputs and outputs alike. Keys come from small pools, so that edits collide."""

    def __init__(self, seed):
        self.random = random.Random(seed)

    def edit(self, branch):
        # An edit may refer to something that another in the same transaction deletes.
        with contextlib.suppress(ow.ValidationError), branch.transaction("Edit") as tx:
            for _ in range(self.random.randint(1, 3)):
                self.random.choices([self.upsert, self.delete, self.edit_output], [6, 2, 2])[0](tx)

    def existing(self, tx, table, or_none=0.0):
        keys = sorted(column(read(tx, table), "id"))
        return self.random.choice(keys) if keys and self.random.random() >= or_none else None

    def upsert(self, tx):
        number = self.random.randrange
        customer = lambda: self.existing(tx, "Customer", or_none=0.15)  # noqa: E731
        table, key, values = self.random.choice(
            [
                lambda: ("Customer", f"c{number(10)}", {"tier": number(3), "note": str(number(9))}),
                lambda: ("Product", f"p{number(4)}", {"price": number(25), "name": str(number(9))}),
                lambda: ("Order", f"o{number(20)}", {"customer_id": customer(), "open": number(3) > 0}),
                lambda: (
                    "Line",
                    number(24),
                    {
                        "order_id": self.existing(tx, "Order", or_none=0.1),
                        "product_id": self.existing(tx, "Product", or_none=0.1),
                        "quantity": number(5),
                    },
                ),
                lambda: ("Transfer", number(12), {"from_id": customer(), "to_id": customer(), "amount": number(9)}),
            ]
        )()
        if tx.get(table, key):
            values = dict([self.random.choice(sorted(values.items()))])
        tx.upsert(table, {"id": key, **values})

    def delete(self, tx):
        table = self.random.choice(["Customer", "Product", "Order", "Order", "Line", "Line", "Transfer"])
        if (key := self.existing(tx, table)) is not None:
            tx.delete(table, key)

    def edit_output(self, tx):
        number = self.random.randrange
        table, values = self.random.choice(
            [
                ("Customer", {self.random.choice(["open_orders", "spend", "balance"]): number(99)}),
                ("Order", {"total": number(99)}),
                ("Product", {"sold": number(99)}),
                ("Badge", {"tier": 9}),
                ("Receipt", {"order_id": self.existing(tx, "Order", or_none=0.3)}),
                ("Profile", {"level": 99}),
                ("Profile", {"remark": "kept"}),
            ]
        )
        key, choice = self.existing(tx, table), self.random.random()
        if choice < 0.15 and (customer := self.existing(tx, "Customer")):
            tx.upsert("BigSpender", {"source_id": customer, "target_id": "by-hand", "spend": 1})
        elif choice < 0.25:
            tx.sql("DELETE FROM BigSpender WHERE spend % 2 = $parity", parity=number(2))
        elif choice < 0.4 and table in ("Badge", "Receipt"):
            tx.upsert(table, {"id": f"stray-{number(3)}", **values})
        elif choice < 0.6 and table in ("Badge", "Receipt", "Profile") and key:
            tx.delete(table, key)
        elif key:
            tx.update(table, key, values)


def rewrite_history(world, branches, branch, chance):
    """Branches, merges, reverts or restores. Gives the name of what took effect."""
    action = chance.choice(["branch", "merge", "merge", "revert", "restore"]) if len(branches) > 1 else "branch"
    recent = branch.log(limit=6)[:-2]
    with contextlib.suppress(ow.ValidationError, ow.ConflictError):
        if action == "branch" and len(branches) < 3:
            branches.append(world.create_branch(f"b{len(branches)}", source=branch.name))
        elif action in ("branch", "merge"):
            source = chance.choice([other for other in branches if other.name != branch.name])
            strategy = chance.choice(["source_wins", "target_wins"])
            return "merge" if world.merge(source.name, into=branch.name, strategy=strategy).commit else None
        elif action == "revert":
            return action if branch.revert(chance.choice(recent).id, strategy="source_wins").commit else None
        else:
            return action if branch.restore(chance.choice(recent).id) else None
        return action
    return None


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("suite", SUITES)
def test_an_incremental_run_equals_a_full_run(world, main, scale, suite, seed):
    transforms, editor, seen = SUITES[suite], Editor(seed), Counter()
    chance, branches = editor.random, [open_market(main)]
    main.run_all(transforms)
    for round in range(ROUNDS * scale):
        for _ in range(chance.randint(1, 3)):
            editor.edit(chance.choice(branches))
        branch = chance.choice(branches)
        if chance.random() < 0.6:
            seen[rewrite_history(world, branches, branch, chance)] += 1
        options = {"shard_size": chance.choice([None, 1, 3])}
        if chance.random() < 0.5:
            results = branch.run_all(transforms, **options)
        else:
            results = [branch.run(transform, **options) for transform in transforms]
        seen.update(result.raise_for_status().mode for result in results)

        actual, wanted = written(branch), expected(branch)
        for transform in transforms:
            assert actual[transform] == wanted[transform], f"round {round}, {transform.__name__}: {results}"
        linked = {link["target_id"] for link in read(branch, "BigSpender")}
        assert set(column(read(branch, "Alert"), "id")) == linked | {"by-hand"}, f"round {round}"
        for full in branch.run_all(transforms, full=True, dry_run=True):
            assert full.raise_for_status().changes == {}, f"round {round}: {full.diff.to_arrow().to_pylist()}"
        assert not any(status.stale for status in branch.transform_status(transforms))

    assert seen["incremental"] > seen["full"], seen
    assert seen["branch"], seen
    world.verify()
