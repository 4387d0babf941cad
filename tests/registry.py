"""A schema registry on loopback, with the look-ups of Confluent's API that a consumer makes."""

import json
from base64 import b64encode
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from io import BytesIO
from threading import Thread
from urllib.parse import unquote
from uuid import UUID

import fastavro


class Registry(ThreadingHTTPServer):
    def __init__(self, credentials=None):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.authorization = credentials and f"Basic {b64encode(credentials.encode()).decode()}"
        self.answers, self.requests, self.soft_deleted = {}, [], set()
        # A status to answer everything with, or "hang up".
        self.failure = None

    def __enter__(self):
        Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def register(self, schema, subject=None, **more):
        """Gives the five bytes that go before an event."""
        schema_id = len(self.answers) + 1
        answer = self.answers[f"/schemas/ids/{schema_id}"] = {"schema": json.dumps(schema), **more}
        if subject:
            self.answers[f"/subjects/{subject}/versions/1"] = answer | {"id": schema_id, "version": 1}
        return b"\0" + schema_id.to_bytes(4)

    def register_guid(self, schema, **more):
        """Gives the seventeen bytes that go into the header __value_schema_id."""
        guid = UUID(int=2**127 + len(self.answers))
        self.answers[f"/schemas/guids/{guid}"] = {"schema": json.dumps(schema), **more}
        return b"\1" + guid.bytes

    def look_up(self, target):
        path, _, query = target.partition("?")
        is_hidden = (
            query != "deleted=true"
            and path.removeprefix("/subjects/").rpartition("/versions/")[0] in self.soft_deleted
        )
        return None if is_hidden else self.answers.get(path)


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        registry.requests.append(self.path)
        if registry.failure == "hang up":
            return
        if registry.failure:
            status, answer = registry.failure, {"error_code": registry.failure, "message": "failed"}
        elif self.headers["Authorization"] != registry.authorization:
            status, answer = 401, {"error_code": 401, "message": "Unauthorized"}
        elif "/ids/" in self.path and int(self.path.rpartition("/")[2]) >= 2**31:
            status, answer = 404, {"error_code": 404, "message": "HTTP 404 Not Found"}
        elif answer := registry.look_up(unquote(self.path)):
            status = 200
        else:
            status, answer = 404, {"error_code": 40403, "message": "Schema not found"}
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    def log_message(self, *_):
        pass


def avro(schema, value):
    fastavro.schemaless_writer(body := BytesIO(), schema, value)
    return body.getvalue()


def record(name, **fields):
    return {"type": "record", "name": name, "fields": [{"name": n, "type": t} for n, t in fields.items()]}


def array(items):
    return {"type": "array", "items": items}
