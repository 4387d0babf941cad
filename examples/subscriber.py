"""Prints the rules after each whole update: python subscriber.py localhost:9092 rules"""

import sys

from stream_miner import subscribe

kafka, topic = sys.argv[1:]

# Any setting is a keyword here, such as kafka_ca or kafka_password_file.
for update in subscribe(kafka=kafka, output_topic=topic):
    print(f"version {update.version}: {len(update.rules)} rules")
    for rule in update.rules:
        segment = f"{rule.segment}: " if rule.segment is not None else ""
        sides = f"{', '.join(rule.antecedent)} => {', '.join(rule.consequent)}"
        print(f"  {segment}{sides} in {rule.count} of {rule.baskets} baskets")
    sys.stdout.flush()
