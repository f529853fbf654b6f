import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.StringSerializer;

/** Runs the Debezium engine, and produces its records. Takes BROKERS TOPIC [PROPERTY=VALUE]... */
public final class Capture {
    private Capture() { }

    public static void main(String[] args) throws IOException {
        Properties settings = new Properties();
        for (int i = 2; i < args.length; i++) {
            String[] pair = args[i].split("=", 2);
            settings.setProperty(pair[0], pair[1]);
        }
        StringSerializer text = new StringSerializer();
        try (KafkaProducer<String, String> producer =
                 new KafkaProducer<>(Map.of("bootstrap.servers", args[0]), text, text);
             DebeziumEngine<ChangeEvent<String, String>> engine = DebeziumEngine.create(Json.class).using(settings)
                 .notifying(change -> producer.send(new ProducerRecord<>(args[1], change.key(), change.value())))
                 .build()) {
            engine.run();
        }
    }
}
