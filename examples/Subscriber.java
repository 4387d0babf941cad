// Prints the rules of the newest whole update, each time that there is another.
// java -cp 'jars/*' Subscriber.java localhost:9092 rules [client.properties]

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.StringDeserializer;

final ObjectMapper JSON = new ObjectMapper();

void main(String[] args) throws IOException {
    var settings = new Properties();
    if (args.length > 2) {
        try (var file = Files.newBufferedReader(Path.of(args[2]))) {
            settings.load(file);
        }
    }
    settings.put("bootstrap.servers", args[0]);
    // Without this, an aborted update would be read too.
    settings.put("isolation.level", "read_committed");
    // A topic that is created by accident is not compacted.
    settings.put("allow.auto.create.topics", "false");
    settings.put("auto.offset.reset", "earliest");
    // Asking where a topic ends has to wait for the fetch before it.
    settings.putIfAbsent("fetch.max.wait.ms", "50");
    try (var consumer = new KafkaConsumer<>(settings, new StringDeserializer(), new StringDeserializer())) {
        follow(consumer, new TopicPartition(args[1], 0), new TopicPartition(args[1] + ".windows", 0));
    }
}

void follow(KafkaConsumer<String, String> consumer, TopicPartition rulesTopic, TopicPartition summaries)
        throws IOException {
    var both = List.of(rulesTopic, summaries);
    consumer.assign(both);
    Map<String, JsonNode> rules = new HashMap<>();
    long applied = -1;
    JsonNode summary = null;
    while (true) {
        var records = consumer.poll(Duration.ofMillis(100));
        for (var record : records.records(rulesTopic)) {
            if (record.value() == null) {
                rules.remove(record.key());
            } else {
                rules.put(record.key(), JSON.readTree(record.value()));
            }
            applied = record.offset();
        }
        for (var record : records.records(summaries)) {
            // The summary of all baskets ends an update.
            if (JSON.readTree(record.key()).get("segment").isNull()) {
                summary = JSON.readTree(record.value());
            }
        }
        if (summary == null) {
            continue;
        }
        // Whole: every rule record up to last_offset is applied, and none after it.
        long last = summary.get("last_offset").asLong(-1);
        boolean whole = applied <= last && consumer.position(rulesTopic) > last;
        // At the end, we have also read whatever compaction put in place of older records.
        if (whole && isAtEnd(consumer, both)) {
            checkCount(summary, rules.values());
            show(summary.get("version").asLong(), List.copyOf(rules.values()));
            summary = null;
        }
    }
}

boolean isAtEnd(KafkaConsumer<?, ?> consumer, List<TopicPartition> topics) {
    var ends = consumer.endOffsets(topics);
    return topics.stream().allMatch(topic -> consumer.position(topic) >= ends.get(topic));
}

/** Tombstones last a day, so a reader that was cut off for longer holds rules that have gone. */
void checkCount(JsonNode summary, Collection<JsonNode> rules) {
    if (rules.stream().filter(rule -> rule.get("segment").isNull()).count() != summary.get("rules").asLong()) {
        throw new IllegalStateException("some removals were missed: start again");
    }
}

/** Your own code goes here. The list never changes, so other threads may keep it. */
void show(long version, List<JsonNode> rules) {
    System.out.printf("version %s: %s rules%n", version, rules.size());
    for (var rule : rules) {
        var segment = rule.get("segment").isNull() ? "" : rule.get("segment").asText() + ": ";
        System.out.printf("  %s%s => %s in %s of %s baskets%n", segment, items(rule.get("antecedent")),
                items(rule.get("consequent")), rule.get("count"), rule.get("baskets"));
    }
}

String items(JsonNode side) {
    var joined = new StringJoiner(", ");
    side.forEach(item -> joined.add(item.asText()));
    return joined.toString();
}
