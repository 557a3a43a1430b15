import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Sends the lines of standard input in one transaction, then prints the records that come back. */
public class Client {
    public static void main(String[] arguments) {
        String servers = arguments[0], input = arguments[1], output = arguments[2], pool = arguments[3];
        int awaited = Integer.parseInt(arguments[4]);
        Map<String, Object> sending =
            Map.of("bootstrap.servers", servers, "transactional.id", input + "-java", "compression.type", "zstd");
        try (var producer = new KafkaProducer<>(sending, new StringSerializer(), new StringSerializer())) {
            producer.initTransactions();
            producer.beginTransaction();
            new java.util.Scanner(System.in)
                .useDelimiter("\n")
                .forEachRemaining(line -> producer.send(new ProducerRecord<>(input, pool, line)));
            producer.commitTransaction();
        }
        Map<String, Object> reading = Map.of(
            "bootstrap.servers", servers,
            "group.id", output + "-java",
            "isolation.level", "read_committed",
            "auto.offset.reset", "earliest");
        try (var consumer = new KafkaConsumer<>(reading, new StringDeserializer(), new StringDeserializer())) {
            consumer.subscribe(List.of(output));
            while (awaited > 0) {
                for (var record : consumer.poll(Duration.ofSeconds(1))) {
                    if (record.key().startsWith(pool + "/")) {
                        System.out.println(record.value());
                        awaited--;
                    }
                }
            }
        }
    }
}
