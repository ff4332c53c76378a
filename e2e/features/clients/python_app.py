"""An application on Google's Python client. It does what app.mjs asks of it."""

import functools
import itertools
import json
import logging
import os
import re
import sys
import threading
from datetime import UTC, datetime
from pathlib import Path

# gcloud's copy of the client. It goes last, because the folder also has an old argparse.
sys.path.extend(map(str, Path(sys.prefix).glob("share/google-cloud-sdk-*/lib/third_party")))

from google.api_core.exceptions import GoogleAPICallError
from google.cloud import pubsub_v1
from google.cloud.pubsub_v1.subscriber.exceptions import AcknowledgeError

output_lock = threading.Lock()
environment_lock = threading.Lock()
delivery_numbers = itertools.count()
deliveries = {}
subscribers = {}


def send(**line):
    with output_lock:
        print(json.dumps(line), flush=True)


def to_status(error):
    if isinstance(error, GoogleAPICallError) and error.grpc_status_code:
        return {"code": error.grpc_status_code.value[0], "message": error.message}
    return {"message": repr(error)}


def snake_case(name):
    return re.sub("[A-Z]", lambda letter: f"_{letter[0].lower()}", name)


def snake_case_keys(value):
    if not isinstance(value, dict):
        return value
    return {snake_case(key): snake_case_keys(each) for key, each in value.items()}


def outcome(future):
    try:
        return future.result().name
    except AcknowledgeError as error:
        return error.error_code.name


class App:
    """The actions, on one broker."""

    def __init__(self, address):
        self.address = address
        self.subscriber = self.connect(pubsub_v1.SubscriberClient)

    def connect(self, client_class, **options):
        with environment_lock:
            os.environ["PUBSUB_EMULATOR_HOST"] = self.address
            return client_class(**options)

    def create_subscription(self, name, topic, settings):
        self.subscriber.create_subscription({"name": name, "topic": topic, **settings})

    def update_subscription(self, name, settings):
        self.subscriber.update_subscription(
            {"subscription": {"name": name, **settings}, "update_mask": {"paths": list(settings)}}
        )

    def modify_push_config(self, name, push_config):
        self.subscriber.modify_push_config({"subscription": name, "push_config": push_config})

    def detach(self, name):
        self.connect(pubsub_v1.PublisherClient).detach_subscription({"subscription": name})

    def create_snapshot(self, name, snapshot):
        self.subscriber.create_snapshot(name=snapshot, subscription=name)

    def seek(self, name, snapshot=None, time_ms=None):
        if snapshot:
            target = {"snapshot": snapshot}
        else:
            target = {"time": datetime.fromtimestamp(time_ms / 1000, UTC)}
        self.subscriber.seek({"subscription": name, **target})

    def publish(self, topic, messages, batch_size):
        publisher = self.connect(
            pubsub_v1.PublisherClient,
            batch_settings=pubsub_v1.types.BatchSettings(max_messages=batch_size),
            publisher_options=pubsub_v1.types.PublisherOptions(enable_message_ordering=True),
        )
        futures = [
            publisher.publish(
                topic,
                each["data"].encode(),
                ordering_key=each.get("orderingKey", ""),
                **each.get("attributes", {}),
            )
            for each in messages
        ]
        return [future.result() for future in futures]

    def subscribe(self, name, subscriber):
        def on_message(received):
            delivery = next(delivery_numbers)
            deliveries[delivery] = received
            message = {
                "id": received.message_id,
                "ackId": received.ack_id,
                "data": received.data.decode(),
                "attributes": dict(received.attributes),
                "orderingKey": received.ordering_key,
                "deliveryAttempt": received.delivery_attempt or 0,
            }
            send(subscriber=subscriber, delivery=delivery, message=message)

        def on_end(future):
            if error := future.exception():
                send(subscriber=subscriber, error=to_status(error))

        subscribers[subscriber] = self.subscriber.subscribe(name, on_message)
        subscribers[subscriber].add_done_callback(on_end)

    def ack(self, delivery):
        return outcome(deliveries[delivery].ack_with_response())

    def nack(self, delivery):
        return outcome(deliveries[delivery].nack_with_response())

    def acknowledge(self, name, ack_ids):
        try:
            self.subscriber.acknowledge(subscription=name, ack_ids=ack_ids)
        except GoogleAPICallError as error:
            if not error.reason:
                raise
            code = to_status(error)["code"]
            return {"code": code, "reason": error.reason, "failures": dict(error.metadata)}
        return None

    def close(self, subscriber):
        subscribers[subscriber].cancel()


def answer(app, call):
    try:
        action = getattr(app, snake_case(call["action"]))
        send(id=call["id"], result=action(**snake_case_keys(call["request"])))
    except Exception as error:  # noqa: BLE001 - the test that asked reports it
        send(id=call["id"], error=to_status(error))


def main():
    # A failed publish reaches the test through its future.
    logging.getLogger("google.cloud.pubsub_v1.publisher").setLevel(logging.CRITICAL)
    app_at = functools.cache(App)
    for line in sys.stdin:
        call = json.loads(line)
        threading.Thread(target=answer, args=(app_at(call["address"]), call)).start()
    os._exit(0)  # without waiting for the client's threads


if __name__ == "__main__":
    main()
