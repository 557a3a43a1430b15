import com.fasterxml.jackson.annotation.JsonIgnoreProperties;
import com.fasterxml.jackson.annotation.JsonInclude;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serde;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.StreamsConfig;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.processor.api.ContextualProcessor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;

/** Elo with the Processor API: exactly once, the default commit interval, and cached, logged stores. */
public class Elo extends ContextualProcessor<String, byte[], String, byte[]> {
    @JsonIgnoreProperties(ignoreUnknown = true)
    record Game(String id, String pool, String played_at, String player_a, String player_b, double score) {}

    record Player(double grade, int played, double peak) {}

    record Cause(String type, String id) {}

    @JsonInclude(JsonInclude.Include.NON_NULL)
    record Details(double expected, int k, double score, double opponent_grade, double peak, String provisional) {}

    record Grade(String pool, String player, String system, String status, double grade, double previous,
            int played, String at, long version, Cause cause, Details details) {}

    static final ObjectMapper JSON = new ObjectMapper();
    static final Player NEWCOMER = new Player(1500, 0, 1500);
    static final Serde<Player> PLAYER = Serdes.serdeFrom(
            (topic, p) -> ByteBuffer.allocate(20).putDouble(p.grade).putInt(p.played).putDouble(p.peak).array(),
            (topic, bytes) -> {
                ByteBuffer buffer = ByteBuffer.wrap(bytes);
                return new Player(buffer.getDouble(), buffer.getInt(), buffer.getDouble());
            });

    private KeyValueStore<String, Player> players;
    private KeyValueStore<String, Integer> seen;

    @Override
    public void init(ProcessorContext<String, byte[]> context) {
        super.init(context);
        players = context.getStateStore("players");
        seen = context.getStateStore("seen");
    }

    @Override
    public void process(Record<String, byte[]> record) {
        try {
            Game game = JSON.readValue(record.value(), Game.class);
            if (seen.putIfAbsent(game.pool + "/" + game.id, 1) != null) {
                return;
            }
            Player a = find(game.pool + "/" + game.player_a), b = find(game.pool + "/" + game.player_b);
            double expected = 1 / (1 + Math.pow(10, (b.grade - a.grade) / 400));
            move(record, game, game.player_a, a, b, game.score, expected);
            move(record, game, game.player_b, b, a, 1 - game.score, 1 - expected);
        } catch (IOException error) {
            throw new UncheckedIOException(error);
        }
    }

    private Player find(String key) {
        Player player = players.get(key);
        return player == null ? NEWCOMER : player;
    }

    private void move(Record<String, byte[]> record, Game game, String id, Player was, Player opponent,
            double score, double expected) throws IOException {
        int k = was.grade >= 2400 ? 16 : 32;
        double grade = was.grade + k * (score - expected);
        Player now = new Player(grade, was.played + 1, Math.max(grade, was.peak));
        String key = game.pool + "/" + id, status = now.played >= 20 ? "official" : "provisional";
        players.put(key, now);
        String why = now.played >= 20 ? null : now.played + " of 20 games";
        Grade out = new Grade(game.pool, id, "elo", status, grade, was.grade, now.played, game.played_at,
                context().recordMetadata().orElseThrow().offset(), new Cause("game", game.id),
                new Details(expected, k, score, opponent.grade, now.peak, why));
        context().forward(new Record<>(key, JSON.writeValueAsBytes(out), record.timestamp()), status);
        if (now.played == 20) {
            context().forward(new Record<String, byte[]>(key, null, record.timestamp()), "provisional");
        }
    }

    static <V> StoreBuilder<KeyValueStore<String, V>> store(String name, Serde<V> values) {
        boolean inMemory = System.getProperty("stores").equals("memory");
        var supplier = inMemory ? Stores.inMemoryKeyValueStore(name) : Stores.persistentKeyValueStore(name);
        return Stores.keyValueStoreBuilder(supplier, Serdes.String(), values).withCachingEnabled();
    }

    public static void main(String[] arguments) {
        String prefix = System.getenv("PREFIX");
        Properties settings = new Properties();
        settings.put(StreamsConfig.APPLICATION_ID_CONFIG, prefix + ".workers");
        settings.put(StreamsConfig.BOOTSTRAP_SERVERS_CONFIG, System.getenv("KAFKA"));
        settings.put(StreamsConfig.STATE_DIR_CONFIG, System.getenv("STATE"));
        settings.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
        settings.put(StreamsConfig.DEFAULT_KEY_SERDE_CLASS_CONFIG, Serdes.StringSerde.class);
        settings.put(StreamsConfig.DEFAULT_VALUE_SERDE_CLASS_CONFIG, Serdes.ByteArraySerde.class);
        Topology topology = new Topology()
                .addSource("games", prefix + ".games")
                .addProcessor("elo", Elo::new, "games")
                .addStateStore(store("players", PLAYER), "elo")
                .addStateStore(store("seen", Serdes.Integer()), "elo")
                .addSink("provisional", prefix + ".grades.provisional", "elo")
                .addSink("official", prefix + ".grades.official", "elo");
        new KafkaStreams(topology, settings).start();
    }
}
