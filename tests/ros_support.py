"""Talks to the nodes with rclpy's own message classes, as any other program would."""

from pathlib import Path

START_SECONDS = 180  # The first start compiles the kernels.


def collect(ros, topic, namespace="", qos=1000):
    from evnode.links import message_class

    received = []
    ros.node.create_subscription(
        message_class(topic.type), f"{namespace}/{topic.name}".replace("//", "/"), received.append, qos
    )
    return received


def call(ros, kind, name, **fields):
    client = ros.node.create_client(kind, name)
    assert client.wait_for_service(START_SECONDS)
    future = client.call_async(kind.Request(**fields))
    assert ros.spin(START_SECONDS, future.done)
    return future.result()


def set_parameter(ros, node, name, value):
    from rcl_interfaces.srv import SetParameters
    from rclpy.parameter import Parameter

    return call(
        ros, SetParameters, f"{node}/set_parameters", parameters=[Parameter(name, value=value).to_parameter_msg()]
    ).results[0]


def executable(name):
    from ament_index_python import get_package_prefix

    return Path(get_package_prefix("event_perception"), "lib/event_perception", name)


def says(ros, node, words, seconds=START_SECONDS):
    return ros.spin(seconds, lambda: node in ros.statuses and words in ros.statuses[node].message)


def started(gestures):
    return [gesture.label for gesture in gestures if gesture.state == gesture.STARTED]


def stamps(messages):
    return [(message.header.stamp.sec, message.header.stamp.nanosec) for message in messages]
