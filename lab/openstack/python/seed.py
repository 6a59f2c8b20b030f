"""What a cloud's operator would have set up: seed.py identity|resources"""
import os
import sys

import requests

STATE, PASSWORD, PHASE = os.environ['STATE'], os.environ['PASSWORD'], sys.argv[1]
BASE = f"http://{os.environ['ADDRESS']}:"
CATALOG = {
    'placement': ('placement', '8778'), 'glance': ('image', '9292'),
    'neutron': ('network', '9696'), 'nova': ('compute', '8774/v2.1'),
    'cinder': ('volumev3', '8776/v3/%(project_id)s'), 'octavia': ('load-balancer', '9876'),
    'heat': ('orchestration', '8004/v1/%(project_id)s'), 'magnum': ('container-infra', '9511/v1'),
}
DONE = f'{STATE}/lib/keystone/' + ('seeded' if PHASE == 'identity' else 'resources')
if os.path.exists(DONE):
    sys.exit()
http = requests.Session()


def call(method, path, **kwargs):
    reply = http.request(method, BASE + path, **kwargs)
    if not reply.ok:
        sys.exit(f'{method} {path}: {reply.status_code} {reply.text}')
    return reply


def create(base, kind, **fields):
    return call('POST', f'{base}/{kind}s', json={kind: fields}).json()[kind]['id']


admin = {'name': 'admin', 'domain': {'id': 'default'}}
http.headers['X-Auth-Token'] = call('POST', '35357/v3/auth/tokens', json={'auth': {
    'identity': {'methods': ['password'], 'password': {'user': {**admin, 'password': PASSWORD}}},
    'scope': {'project': admin}}}).headers['X-Subject-Token']

if PHASE == 'identity':
    K = '35357/v3'
    for role in ('service', 'heat_stack_user', 'load-balancer_member'):
        create(K, 'role', name=role)
    roles = {r['name']: r['id'] for r in call('GET', K + '/roles').json()['roles']}
    for name, grants in (('service', ['admin', 'service']),
                         ('demo', ['member', 'load-balancer_member'])):
        project = create(K, 'project', name=name, domain_id='default')
        user = create(K, 'user', name=name, password=PASSWORD, domain_id='default')
        for role in grants:
            call('PUT', f'{K}/projects/{project}/users/{user}/roles/{roles[role]}')
    for name in ('heat', 'magnum'):  # each makes users for its VMs in a domain of its own
        domain = create(K, 'domain', name=name)
        user = create(K, 'user', name=name + '_admin', password=PASSWORD, domain_id=domain)
        call('PUT', f'{K}/domains/{domain}/users/{user}/roles/{roles["admin"]}')
    for name in CATALOG:
        kind, url = CATALOG[name]
        service = create(K, 'service', name=name, type=kind)
        for interface in ('public', 'internal'):
            create(K, 'endpoint', service_id=service, interface=interface,
                   region_id='RegionOne', url=BASE + url)
else:
    network = create('9696/v2.0', 'network', name='public', mtu=1500, **{
        'router:external': True, 'provider:network_type': 'flat',
        'provider:physical_network': 'public'})
    create('9696/v2.0', 'subnet', name='public', network_id=network, ip_version=4,
           cidr='203.0.113.0/24', enable_dhcp=False)
    for name, cpus, gib, disk in (('small', 1, 2, 20), ('medium', 2, 4, 20), ('large', 4, 8, 20),
                                  ('xlarge', 4, 16, 100)):
        create('8774/v2.1', 'flavor', name=name, vcpus=cpus, ram=1024 * gib, disk=disk)
    east = call('POST', '8774/v2.1/os-aggregates',
                json={'aggregate': {'name': 'east', 'availability_zone': 'east'}}).json()['aggregate']['id']
    for host in ('compute4', 'compute5'):
        call('POST', f'8774/v2.1/os-aggregates/{east}/action', json={'add_host': {'host': host}})
    # Magnum picks its driver by os_distro.
    images = {'fedora-coreos': {'os_distro': 'fedora-coreos'}, 'debian-13': {'os_distro': 'debian'},
              'debian-13-newer': {'os_distro': 'debian'}}
    for distro in ('ubuntu', 'flatcar'):
        for version in ('v1.36.8', 'v1.37.3'):
            images[f'{distro}-{version}'] = {'os_distro': distro, 'kube_version': version}
    for name, properties in images.items():
        image = call('POST', '9292/v2/images', json={
            'name': name, **properties, 'visibility': 'public',
            'disk_format': 'raw', 'container_format': 'bare'}).json()['id']
        call('PUT', f'9292/v2/images/{image}/file', data=bytes(1024),
             headers={'Content-Type': 'application/octet-stream'})
open(DONE, 'w').close()
