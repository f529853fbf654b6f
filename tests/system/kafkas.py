"""A real Apache Kafka broker, and connectors."""
import contextlib
import itertools
import json
import socket
import subprocess

import confluent_kafka as kafka
from confluent_kafka.admin import AdminClient, NewPartitions, NewTopic
from connectors import Process
from servers import PROJECT, TOOLS, ReservedPort, eventually

JAVA = ["java", "-cp", f"{TOOLS}/kafka/*", "-XX:TieredStopAtLevel=1", "-XX:+UseSerialGC",
        "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn"]
SHORT_SESSION = "--kafka", "session.timeout.ms=2000", "--kafka", "heartbeat.interval.ms=200"
PASSWORD = "s3cret pass"


class Broker(Process):
    """It has a second listener, with TLS and SASL."""

    def __init__(self, directory):
        self.ports = [ReservedPort() for _ in range(3)]
        port, controller, secure = (each.number for each in self.ports)
        self.address, self.secure_address = f"127.0.0.1:{port}", f"127.0.0.1:{secure}"
        self.certificate, key = directory / "certificate.pem", directory / "key.pem"
        subprocess.run(["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-subj", "/CN=127.0.0.1", "-addext",
                        "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", self.certificate],
                       check=True, capture_output=True)
        key.write_text(key.read_text() + self.certificate.read_text())
        super().__init__(
            directory / "broker.log", PROJECT / "tests/kafka/broker", directory, port, controller,
            f"listeners=PLAINTEXT://{self.address},SASL_SSL://{self.secure_address},CONTROLLER://127.0.0.1:{controller}",
            "ssl.keystore.type=PEM", f"ssl.keystore.location={key}", "sasl.enabled.mechanisms=PLAIN",
            "listener.name.sasl_ssl.plain.sasl.jaas.config=org.apache.kafka.common.security.plain.PlainLoginModule "
            f'required user_feeder="{PASSWORD}";',
            "group.min.session.timeout.ms=1000", "log.cleaner.backoff.ms=100", "log.retention.check.interval.ms=200",
            "log.initial.task.delay.ms=0")
        self.settings = {"bootstrap.servers": self.address, "log_level": 0, "reconnect.backoff.max.ms": 500}
        self.numbers = itertools.count()

    def start(self):
        super().start()
        address = "127.0.0.1", self.ports[0].number
        with socket.socket() as probe:
            eventually(lambda: self.process.poll() is not None or probe.connect_ex(address) == 0)
        assert self.process.poll() is None, self.said()
        self.admin = AdminClient(self.settings)
        return self

    def finish(self):
        self.kill()
        for port in self.ports:
            port.close()

    def topic(self, partitions=1, **settings):
        name = f"topic-{next(self.numbers)}"
        config = {key.replace("_", "."): value for key, value in settings.items()}
        self.admin.create_topics([NewTopic(name, partitions, 1, config=config)])[name].result()
        return name

    def grow(self, topic, partitions):
        self.admin.create_partitions([NewPartitions(topic, partitions)])[topic].result()

    def producer(self, **settings):
        return kafka.Producer(self.settings | {"enable.idempotence": True, "message.timeout.ms": 0} | settings)

    def send(self, topic, values, producer=None, **where):
        """Values other than text and None are sent as JSON."""
        producer = self.producer() if producer is None else producer
        errors = []
        for value in values:
            producer.produce(topic, value if value is None or isinstance(value, str) else json.dumps(value),
                             on_delivery=lambda error, _: errors.append(error), **where)
        assert producer.flush(60) == 0 and not any(errors), errors

    @contextlib.contextmanager
    def consumer(self, group="reader"):
        consumer = kafka.Consumer(self.settings | {"group.id": group, "enable.auto.commit": False,
                                                   "enable.partition.eof": True, "fetch.wait.max.ms": 10})
        with contextlib.closing(consumer):
            yield consumer

    def read(self, topic):
        """Every message that it has now."""
        partitions = list(self.admin.list_topics(topic, timeout=60).topics[topic].partitions)
        messages, ended = [], set()
        with self.consumer() as consumer:
            consumer.assign([kafka.TopicPartition(topic, each, kafka.OFFSET_BEGINNING) for each in partitions])
            while len(ended) < len(partitions):
                message = consumer.poll(60)
                assert message is not None
                if message.error():
                    assert message.error().code() == kafka.KafkaError._PARTITION_EOF
                    ended.add(message.partition())
                else:
                    messages.append(message)
        return messages

    def offsets(self, topic, partition=0):
        """The oldest, and the end."""
        with self.consumer() as consumer:
            return consumer.get_watermark_offsets(kafka.TopicPartition(topic, partition), timeout=60)

    def committed(self, group, topic):
        with self.consumer(group) as consumer:
            return consumer.committed([kafka.TopicPartition(topic, 0)], timeout=60)[0].offset
