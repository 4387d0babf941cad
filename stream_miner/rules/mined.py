"""One window's frequent itemsets and rules, mined in two steps: the pairs, and then all that is longer."""

from dataclasses import dataclass, replace

from stream_miner.apriori.budget import Budget, MinCounts
from stream_miner.apriori.passes import Apriori, Pass
from stream_miner.counting.levels import Level
from stream_miner.rules.finder import RuleFinder


@dataclass(frozen=True)
class Mined:
    """The rules at `min_counts`. The passes have every itemset at those counts, and may have some below."""

    apriori: Apriori
    min_counts: MinCounts
    passes: list[Pass]
    # It holds the rules of these passes, unless only itemsets were asked for.
    finder: RuleFinder | None

    @property
    def levels(self) -> list[Level]:
        return [each.level for each in self.passes]

    def with_longer(self, min_count: int, budget: Budget) -> Mined:
        """These pairs and the longer itemsets, all within the budget. The pairs may be extended again."""
        passes, finder = list(self.passes), self.finder and self.finder.continued(budget)
        min_counts = self.min_counts._replace(longer=min_count)
        for done in self.apriori.longer_passes(self.passes, min_counts, budget.candidates):
            passes.append(done)
            if finder:
                finder.add([each.level for each in passes])
        if finder and (raised := finder.drop_surplus(shortest=3)):
            min_counts = min_counts._replace(longer=raised)
        return replace(self, min_counts=min_counts, passes=passes, finder=finder)
