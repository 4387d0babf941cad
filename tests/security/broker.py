"""One real broker with a listener for each way to connect, which allows only what its ACLs grant."""

from confluent_kafka import admin as kafka

from stream_miner.local.kafka_server import KafkaServer
from stream_miner.local.ports import ANY_PORT, LOOPBACK, available_ports
from tests.security.certificates import MARK
from tests.servers import wait_until

USER, PASSWORD = "shop", f"p@ss/{MARK} é,="
PLAIN_PASSWORD = f"plain {MARK}"
_LISTENERS = {
    "tls": "SSL",
    "mutual": "SSL",
    "sasl": "SASL_SSL",
    "clear": "SASL_PLAINTEXT",
    # It has a good address, but sends its clients on to a name that its certificate lacks.
    "misnamed": "SSL",
}
_MODULES = "org.apache.kafka.common.security"


class SecuredKafka(KafkaServer):
    """`kafka` is an open listener for the tests' own clients. `address` has the others."""

    def __init__(self, folder, certificates):
        port, controller_port, *ports = available_ports(*[ANY_PORT] * (2 + len(_LISTENERS)))
        super().__init__(folder, port, controller_port)
        self.kafka = f"{LOOPBACK}:{port}"
        self.address = {name: f"{LOOPBACK}:{port}" for name, port in zip(_LISTENERS, ports, strict=True)}
        self._certificates = certificates

    def properties(self):
        properties = super().properties()
        for name, protocol in _LISTENERS.items():
            address = self.address[name]
            advertised = address.replace(LOOPBACK, "localhost") if name == "misnamed" else address
            properties["listeners"] += f",{name}://{address}"
            properties["advertised.listeners"] += f",{name}://{advertised}"
            properties["listener.security.protocol.map"] += f",{name}:{protocol}"
        scram = f"{_MODULES}.scram.ScramLoginModule required;"
        plain = f'{_MODULES}.plain.PlainLoginModule required user_{USER}="{PLAIN_PASSWORD}";'
        return properties | {
            "ssl.keystore.type": "PEM",
            "ssl.keystore.location": self._certificates.server,
            "ssl.truststore.type": "PEM",
            "ssl.truststore.location": self._certificates.ca,
            "ssl.principal.mapping.rules": f"RULE:^.*$/{USER}/",
            "listener.name.mutual.ssl.client.auth": "required",
            "listener.name.sasl.sasl.enabled.mechanisms": "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512",
            "listener.name.sasl.plain.sasl.jaas.config": plain,
            "listener.name.sasl.scram-sha-256.sasl.jaas.config": scram,
            "listener.name.sasl.scram-sha-512.sasl.jaas.config": scram,
            "listener.name.clear.sasl.enabled.mechanisms": "SCRAM-SHA-256",
            "listener.name.clear.scram-sha-256.sasl.jaas.config": scram,
            # Clients log in again and again, so that a changed password soon shows.
            "listener.name.clear.scram-sha-256.connections.max.reauth.ms": "2000",
            "authorizer.class.name": "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
            "super.users": "User:ANONYMOUS",
        }

    def start(self):
        super().start()
        self.admin = kafka.AdminClient({"bootstrap.servers": self.kafka, "log_level": 0})
        for mechanism in (kafka.ScramMechanism.SCRAM_SHA_256, kafka.ScramMechanism.SCRAM_SHA_512):
            self.set_password(USER, PASSWORD, mechanism)

    def set_password(self, user, password, mechanism=kafka.ScramMechanism.SCRAM_SHA_256):
        kind = kafka.ScramCredentialInfo(mechanism, 4096)
        change = kafka.UserScramCredentialUpsertion(user, kind, password.encode())
        self.admin.alter_user_scram_credentials([change])[user].result()

        def known():
            described = self.admin.describe_user_scram_credentials().result().get(user)
            return described and mechanism in [info.mechanism for info in described.scram_credential_infos]

        wait_until(known)

    def allow(self, user, grants):
        """Each grant is a kind of resource, its name and the operations, spelled as Kafka spells them."""
        literal, allow = kafka.ResourcePatternType.LITERAL, kafka.AclPermissionType.ALLOW
        acls = [
            kafka.AclBinding(kind, name, literal, f"User:{user}", "*", operation, allow)
            for kind, name, operations in grants
            for operation in operations.split()
        ]
        for created in self.admin.create_acls(acls).values():
            created.result()
        anything = kafka.AclBindingFilter("ANY", None, "ANY", None, None, "ANY", "ANY")
        wait_until(lambda: set(acls) <= set(self.admin.describe_acls(anything).result()))
