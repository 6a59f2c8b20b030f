"""Has Nova's fake hypervisor describe each server in a file, from which data-plane.ts makes a container."""
import json
import os
import uuid

from nova.virt import fake

FOLDER = f"{os.environ['STATE']}/guests"


def read(name):
    try:
        with open(f'{FOLDER}/{name}') as file:
            return file.read()
    except FileNotFoundError:
        return ''


def write(instance, guest):
    with open(f'{FOLDER}/{instance.uuid}.new', 'w') as file:
        json.dump({**guest, 'boot': uuid.uuid4().hex}, file)
    os.rename(f'{FOLDER}/{instance.uuid}.new', f'{FOLDER}/{instance.uuid}.json')


def forget(instance, *endings):
    for ending in endings:
        if os.path.exists(f'{FOLDER}/{instance.uuid}.{ending}'):
            os.remove(f'{FOLDER}/{instance.uuid}.{ending}')


class Driver(fake.FakeDriver):
    capabilities = {**fake.FakeDriver.capabilities, 'supports_extend_volume': True}

    def spawn(self, context, instance, image_meta, injected_files, admin_password, allocations,
              network_info=None, *args, **kwargs):
        super().spawn(context, instance, image_meta, injected_files, admin_password, allocations,
                      network_info, *args, **kwargs)
        resizing = instance.task_state == 'resize_finish'
        port = network_info[0] if network_info else None
        if resizing or port is None:
            return
        forget(instance, 'console')
        # Neutron lists a port's addresses in no fixed order, so the IPv4 one is picked by its family.
        address = min(port.fixed_ips(), key=lambda ip: ip['version'])['address']
        write(instance, {'name': instance.hostname, 'address': address,
                         'mtu': port['network']['meta']['mtu'], 'userData': instance.user_data or '',
                         'disk': uuid.uuid4().hex})

    def finish_migration(self, context, migration, instance, *args, **kwargs):
        super().finish_migration(context, migration, instance, *args, **kwargs)
        forget(instance, 'console')
        write(instance, json.loads(read(f'{instance.uuid}.json')))

    def destroy(self, context, instance, *args, **kwargs):
        super().destroy(context, instance, *args, **kwargs)
        # Confirming a resize destroys the copy on the old host, while the guest lives on.
        if instance.task_state in ('deleting', 'rebuilding'):
            forget(instance, 'json', 'console')

    def get_console_output(self, context, instance):
        return read(f'{instance.uuid}.console')
