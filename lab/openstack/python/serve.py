"""Run one OpenStack project (API and all its workers) as one process: serve.py NAME.

One process per project lets oslo.messaging's in-memory transport stand in for RabbitMQ.
Each function migrates its database on first use, starts its workers and returns its WSGI app.
"""
import eventlet
eventlet.monkey_patch()

import os
import re
import signal
import subprocess
import sys
import time
import warnings

import eventlet.wsgi
from oslo_config import cfg
from oslo_log import log as logging
from oslo_utils import netutils

warnings.simplefilter('ignore')
ADDRESS = os.environ['ADDRESS']
netutils.get_my_ipv4 = lambda: ADDRESS  # the original looks for a route to the outside

NAME, STATE, CONF = sys.argv[1], os.environ['STATE'], cfg.CONF
CONF_FILE = f'{STATE}/etc/{NAME}.conf'
ARGS = ['--config-file', CONF_FILE]
sys.argv[1:] = ARGS
MIGRATED = f'{STATE}/lib/{NAME}/migrated'
FIRST = not os.path.exists(MIGRATED)


def touch(path):
    open(path, 'w').close()


def wait_for(path):
    while not os.path.exists(f'{STATE}/{path}'):
        time.sleep(0.2)


def withholding(app):
    """While run/withhold holds a regular expression, a change whose "METHOD PATH" matches it is made, and its answer is
    kept back until that file goes. run/withheld lists those requests."""
    def serve(environ, start_response):
        answer = list(app(environ, start_response))
        request = f"{environ['REQUEST_METHOD']} {environ['RAW_PATH_INFO']}"
        wanted = f'{STATE}/run/withhold'
        is_provider = 'gophercloud' in environ.get('HTTP_USER_AGENT', '')
        if is_provider and os.path.exists(wanted) and re.search(open(wanted).read(), request):
            with open(f'{STATE}/run/withheld', 'a') as withheld:
                withheld.write(request + '\n')
            while os.path.exists(wanted):
                time.sleep(0.2)
        return answer
    return serve


def listen(port, app, **tls):
    sock = eventlet.listen((ADDRESS, port), reuse_port=False)
    if tls:
        sock = eventlet.wrap_ssl(sock, server_side=True, **tls)
    return eventlet.spawn(eventlet.wsgi.server, sock, withholding(app), debug=False)


def keystone():
    from keystone.server import wsgi
    if FIRST:
        from cryptography.fernet import Fernet
        for repo in ('fernet', 'credential'):  # what fernet_setup and credential_setup do
            os.makedirs(f'{STATE}/lib/keystone/{repo}', 0o700, exist_ok=True)
            for n in '01':
                with open(f'{STATE}/lib/keystone/{repo}/{n}', 'wb') as f:
                    f.write(Fernet.generate_key())
        url = f'http://{ADDRESS}:35357/v3'
        for cmd in (['db_sync'],
                    ['bootstrap', '--bootstrap-password', os.environ['PASSWORD'],
                     '--bootstrap-region-id', 'RegionOne', '--bootstrap-public-url', url,
                     '--bootstrap-internal-url', url, '--bootstrap-admin-url', url]):
            subprocess.check_call(['/usr/bin/keystone-manage', *ARGS, *cmd])
    os.environ['OS_KEYSTONE_CONFIG_FILES'] = CONF_FILE
    app = wsgi.initialize_public_application()
    listen(5443, app, certfile=f'{STATE}/etc/tls.pem', keyfile=f'{STATE}/etc/tls.key')
    return 35357, app


def placement():
    from placement import wsgi
    from placement.db.sqlalchemy import migration
    from placement import conf, db_api, deploy
    conf.register_opts(CONF)
    logging.register_options(CONF)
    CONF(ARGS, project='placement')
    wsgi.setup_logging(CONF)
    db_api.configure(CONF)
    if FIRST:
        migration.upgrade('head')
    return 8778, deploy.loadapp(CONF)


def glance():
    if FIRST:
        subprocess.check_call([sys.executable, '-m', 'glance.cmd.manage', *ARGS, 'db_sync'])
    from glance.cmd import api  # registers options
    import glance.async_
    from glance.common import config, wsgi
    config.parse_args(ARGS)
    config.set_config_defaults()
    logging.setup(CONF, 'glance')
    glance.async_.set_threadpool_model('eventlet')
    wsgi.initialize_multi_store()
    return 9292, config.load_paste_app('glance-api')


def neutron():
    if FIRST:
        subprocess.check_call([sys.executable, '-c', 'from neutron.db.migration.cli import main; main()',
                               *ARGS, 'upgrade', 'heads'])
    from neutron.common import config
    config.register_common_config_options()
    config.init(ARGS)
    config.setup_logging()
    config.set_config_defaults()
    from neutron import objects, service
    objects.register_objects()
    return 9696, config.load_paste_app('neutron')


def nova():
    import nova.monkey_patch
    from nova import config, context, objects, service
    from nova.api import wsgi
    config.parse_args(sys.argv)
    logging.setup(CONF, 'nova')
    objects.register_all()
    from labcloud import guests
    from nova.virt import fake
    fake.LabDriver = guests.Driver  # Nova looks for drivers only in its own package
    ctx = context.get_admin_context()
    if FIRST:
        import uuid
        from nova.db import migration
        migration.db_sync(database='api')
        url = CONF.database.connection
        for name, cell_id, db in (
                ('cell0', objects.CellMapping.CELL0_UUID, url.replace('/nova?', '/nova_cell0?')),
                ('cell1', str(uuid.uuid4()), url)):
            cell = objects.CellMapping(ctx, name=name, uuid=cell_id, database_connection=db,
                                       transport_url='fake:/')
            cell.create()
            with context.target_cell(ctx, cell) as cell_ctx:
                migration.db_sync(context=cell_ctx)
        touch(MIGRATED)
    wait_for('run/keystone.ready')
    wait_for('run/placement.ready')
    wait_for('lib/keystone/seeded')
    service.Service.create(binary='nova-conductor', topic='conductor').start()
    service.Service.create(binary='nova-scheduler', topic='scheduler').start()
    for n in range(1, 6):
        service.Service.create(binary='nova-compute', topic='compute', host=f'compute{n}').start()
    from nova.objects import host_mapping
    host_mapping.discover_hosts(ctx)
    return 8774, wsgi.Loader().load_app('osapi_compute')


def cinder():
    from cinder import objects
    objects.register_all()
    from cinder.common import config
    from cinder import coordination, rpc, service
    from cinder.cmd import volume  # registers options
    from cinder.db import migration
    from oslo_service import wsgi
    CONF(ARGS, project='cinder')
    logging.setup(CONF, 'cinder')
    if FIRST:
        migration.db_sync()
    rpc.init(CONF)
    service.Service.create(binary='cinder-scheduler').start()
    for name in CONF.enabled_backends:
        service.Service.create(binary='cinder-volume', host=f'localhost@{name}', service_name=name,
                               coordination=True).start()
    return 8776, wsgi.Loader(CONF).load_app('osapi_volume')


def octavia():
    if FIRST:
        subprocess.check_call(['/usr/bin/octavia-db-manage', *ARGS, 'upgrade', 'head'])
    from octavia.api import app
    api = app.setup_app(argv=sys.argv)
    import oslo_messaging
    from octavia.common import constants, rpc
    from octavia.controller.queue.v2 import endpoints
    target = oslo_messaging.Target(topic=constants.TOPIC_AMPHORA_V2, server=CONF.host)
    rpc.get_server(target, [endpoints.Endpoints()], executor='threading').start()
    return 9876, api


def heat():
    from heat.common import config, messaging
    logging.register_options(CONF)
    CONF(ARGS, project='heat', prog='heat-api')
    logging.setup(CONF, 'heat')
    config.set_config_defaults()
    messaging.setup()
    if FIRST:
        from heat.db.sqlalchemy import api as db
        db.db_sync(db.get_engine())
    from heat.engine import service
    service.EngineService(CONF.host, 'engine').start()
    return 8004, config.load_paste_app('heat-api')


def etcd_discovery(environ, start_response):
    """Stands in for the public etcd discovery service: hands out a URL nobody will use."""
    start_response('200 OK', [('Content-Type', 'text/plain')])
    path = environ['PATH_INFO']
    if path.endswith('/_config/size'):
        return [b'{"node": {"value": "%s"}}' % path.split('/')[1].encode()]
    return [f"http://{ADDRESS}:9512/{environ['QUERY_STRING'].split('=')[-1]}".encode()]


def magnum():
    if FIRST:
        subprocess.check_call(['/usr/bin/magnum-db-manage', *ARGS, 'upgrade'])
    from magnum.common import service
    service.prepare_service(sys.argv)
    # Import only after the configuration is read: magnum.service.periodic takes
    # health_polling_interval at import time.
    from magnum.api import app
    from magnum.common import rpc_service
    from magnum.conductor.handlers import (ca_conductor, cluster_conductor, conductor_listener,
                                           federation_conductor, nodegroup_conductor)
    from magnum.service import periodic
    tasks = periodic.MagnumPeriodicTasks
    assert 'sync_cluster_health_status' not in dict(tasks._periodic_tasks)
    # Magnum copies stack states from Heat every 10 s (hard-coded); tests want it sooner.
    tasks._periodic_spacing['sync_cluster_status'] = 2
    server = rpc_service.Service.create(CONF.conductor.topic, 'conductor', [
        m.Handler() for m in (ca_conductor, cluster_conductor, conductor_listener,
                              federation_conductor, nodegroup_conductor)], 'magnum-conductor')
    server.create_periodic_tasks()
    server.start()
    listen(9512, etcd_discovery)
    return 9511, app.load_app()


server = listen(*globals()[NAME]())
signal.signal(signal.SIGTERM, signal.SIG_DFL)  # Neutron's handler would keep the process alive
touch(MIGRATED)
touch(f'{STATE}/run/{NAME}.ready')
server.wait()
