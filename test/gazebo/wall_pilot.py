"""Flies each quadrotor of a world at its wall. It runs in Gazebo's Python, with the server inside.

    wall_pilot.py WORLD CASES RESULTS

Each vehicle runs up at its case's velocity. As it passes the case's start, it gets the commands.
"""

import json
import math
import os
import sys
import time
from pathlib import Path

from gz import math8, sim9, transport14
from gz.msgs11.contacts_pb2 import Contacts
from gz.msgs11.twist_pb2 import Twist

LONGEST_S = 12.0
RUN_UP_GAIN = 1.5
"""Drag keeps the vehicle 4% under its command, which would favour the controls."""


class Flight:
    def __init__(self, case, node):
        self.name, self.dt, self.actions = case['name'], case['dt'], case['actions']
        self.start, self.velocity = (math8.Vector3d(*case[key]) for key in ('start', 'velocity'))
        self.publisher = node.advertise(f'/{self.name}/cmd_vel', Twist)
        node.subscribe(Contacts, f'/{self.name}/contacts', self.on_contacts)
        self.link = self.began = self.start_velocity = None
        self.path, self.contacts = [], {}

    @property
    def over(self):
        return len(self.path) == len(self.actions)

    def on_contacts(self, message):
        for contact in message.contact:
            stamp = contact.header.stamp
            for collision in (contact.collision1, contact.collision2):
                model = collision.name.split('::')[0]
                if model != self.name:
                    self.contacts.setdefault(model, stamp.sec + stamp.nsec / 1e9)

    def steer(self, now, step_s, ecm):
        if self.link is None:
            model = sim9.World(sim9.world_entity(ecm)).model_by_name(ecm, self.name)
            self.link = sim9.Link(sim9.Model(model).link_by_name(ecm, 'base_link'))
            self.link.enable_velocity_checks(ecm, True)
            return  # until the next step, its pose reads 0
        pose, velocity = self.link.world_pose(ecm), self.link.world_linear_velocity(ecm)
        soon = pose.pos() + self.velocity * (step_s / 2)
        if self.began is None and (soon - self.start).dot(self.velocity) >= 0:
            self.began, self.start_velocity = now, xyz(velocity)
        wanted, yaw_rate = self.velocity + (self.velocity - velocity) * RUN_UP_GAIN, 0.0
        if self.began is not None:
            if math.floor((now - self.began) / self.dt + 1e-6) > len(self.path):
                self.path.append(xyz(pose.pos()))
            if self.over:
                return
            *linear, yaw_rate = self.actions[len(self.path)]
            wanted = math8.Vector3d(*linear)
        # Gazebo's controller takes it along the body's axes, tilt included.
        command = Twist()
        command.linear.x, command.linear.y, command.linear.z = xyz(
            pose.rot().rotate_vector_reverse(wanted)
        )
        command.angular.z = yaw_rate
        self.publisher.publish(command)

    def result(self):
        return {
            'start_velocity': self.start_velocity,
            'path': self.path,
            'contacts': {model: when - self.began for model, when in self.contacts.items()},
        }


def xyz(vector):
    return [vector.x(), vector.y(), vector.z()]


def main(world, cases, results):
    node, fixture = transport14.Node(), sim9.TestFixture(world)
    flights = [Flight(case, node) for case in json.loads(Path(cases).read_text())]
    now = 0.0

    def steer(info, ecm):
        nonlocal now
        # The poses are those that the step before left.
        step_s = info.dt.total_seconds()
        now = info.sim_time.total_seconds() - step_s
        for flight in flights:
            if not flight.over:
                flight.steer(now, step_s, ecm)
        time.sleep(0.001)  # the commands are delivered by another thread

    fixture.on_pre_update(steer)
    fixture.finalize()
    while not all(flight.over for flight in flights):
        assert now < LONGEST_S, [flight.name for flight in flights if not flight.over]
        fixture.server().run(True, 20, False)
    time.sleep(0.5)  # and so are the contacts
    Path(results).write_text(json.dumps([flight.result() for flight in flights]))
    # Gazebo's threads may be calling into Python while it shuts down.
    os._exit(0)


if __name__ == '__main__':
    main(*sys.argv[1:])
