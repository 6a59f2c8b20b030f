"""Magnum drivers without Heat. The image's os_distro picks one: ubuntu for Helm, and flatcar for Vexxhost.

Helm follows magnum-capi-helm 1.4.0 (magnum_capi_helm/driver.py). Vexxhost follows magnum-cluster-api 0.38.1
(magnum_cluster_api/driver.py, resources.py and utils.py). In the place of Cluster API, each poll of the status makes and
deletes Nova servers until the groups have what their machine deployments would ask for. Nothing is drained.
"""
import os
import threading
import uuid

from keystoneauth1 import session
from keystoneauth1.identity import v3
from magnum.common import clients, exception
from magnum.conductor.handlers.common import cert_manager, trust_manager
from magnum.drivers.common import driver

BASE = f"http://{os.environ['ADDRESS']}:"
CLOUD = session.Session(auth=v3.Password(
    auth_url=BASE + '35357/v3', username='demo', password=os.environ['PASSWORD'], project_name='demo',
    user_domain_id='default', project_domain_id='default'))
LOCK = threading.RLock()


def nova(method, path, **body):
    reply = CLOUD.request(f'{BASE}8774/v2.1/{path}', method, json=body or None,
                          headers={'OpenStack-API-Version': 'compute 2.37'})
    return reply.json() if reply.content else None


def servers_of(cluster, group):
    """Oldest first."""
    every = nova('GET', 'servers/detail')['servers']
    return [each for each in reversed(every) if each['metadata'].get('group') == f'{cluster.uuid}/{group.name}']


class ClusterApi(driver.Driver):
    def name_cluster(self, cluster):
        raise NotImplementedError()

    def validate(self, cluster):
        pass

    def begin(self, cluster):
        with LOCK:
            cluster.status = 'UPDATE_IN_PROGRESS'
            cluster.save()

    def create_cluster(self, context, cluster, cluster_create_timeout):
        with LOCK:
            self.validate(cluster)
            cluster.stack_id = self.name_cluster(cluster)
            cluster.save()

    def resize_cluster(self, context, cluster, resize_manager, node_count, nodes_to_remove, nodegroup=None):
        self.begin(cluster)

    def upgrade_cluster(self, context, cluster, cluster_template, max_batch_size, nodegroup, *args, **kwargs):
        """Every group goes with the cluster, whichever is named."""
        with LOCK:
            for group in cluster.nodegroups:
                group.status = 'UPDATE_IN_PROGRESS'
                group.save()
            cluster.cluster_template_id = cluster_template.uuid
            self.begin(cluster)

    def change_nodegroup(self, context, cluster, nodegroup):
        with LOCK:
            nodegroup.save()
            self.begin(cluster)

    create_nodegroup = update_nodegroup = delete_nodegroup = change_nodegroup

    def delete_cluster(self, context, cluster):
        pass

    def unsupported(self, *args, **kwargs):
        raise NotImplementedError()

    update_cluster = create_federation = update_federation = delete_federation = unsupported

    def replicas(self, cluster, group, servers):
        if 'DELETE_IN_PROGRESS' in (cluster.status, group.status):
            return 0
        if cluster.labels.get('auto_scaling_enabled') == 'true' and group.role != 'master':
            return len(servers) or max(group.min_node_count, 1)
        return group.node_count

    def boot(self, cluster, group):
        part = 'control-plane' if group.role == 'master' else group.name
        flavors = {each['name']: each['id'] for each in nova('GET', 'flavors')['flavors']}
        image = CLOUD.get(f'{BASE}9292/v2/images?name={cluster.cluster_template.image_id}').json()['images'][0]
        nova('POST', 'servers', server={
            'name': f'{cluster.stack_id}-{part}-{uuid.uuid4().hex[:5]}', 'networks': 'none',
            'flavorRef': flavors[group.flavor_id], 'imageRef': image['id'],
            'metadata': {'group': f'{cluster.uuid}/{group.name}', 'template': cluster.cluster_template_id}})

    def reconcile(self, cluster, group):
        """Returns whether the group is as it should be."""
        servers = servers_of(cluster, group)
        if any(each['status'] != 'ACTIVE' or each['OS-EXT-STS:task_state'] for each in servers):
            return False
        wanted = self.replicas(cluster, group, servers)
        current = [each for each in servers if each['metadata']['template'] == cluster.cluster_template_id]
        # Marked machines go first, and then the oldest.
        current.sort(key=lambda each: 'marked' not in each['metadata'])
        surplus = [each for each in servers if each not in current] + current[:max(len(current) - wanted, 0)]
        for _ in range(wanted - len(current)):
            self.boot(cluster, group)
        for server in surplus:
            nova('DELETE', f"servers/{server['id']}")
        return len(current) == wanted and not surplus

    def update_cluster_status(self, context, cluster, use_admin_ctx=False):
        with LOCK:
            cluster.refresh()
            if not cluster.status.endswith('_IN_PROGRESS') or not (cluster.stack_id or 'DELETE' in cluster.status):
                return
            settled = [group for group in cluster.nodegroups if self.reconcile(cluster, group)]
            is_done = len(settled) == len(cluster.nodegroups)
            for group in settled:
                if group.status == 'DELETE_IN_PROGRESS':
                    group.destroy()
                else:
                    group.status = group.status.replace('IN_PROGRESS', 'COMPLETE')
                    group.save()
            if not is_done:
                return
            if cluster.status == 'DELETE_IN_PROGRESS':
                trust_manager.delete_trustee_and_trust(clients.OpenStackClients(context), context, cluster)
                cert_manager.delete_certificates_from_cluster(cluster, context=context)
            cluster.api_address = 'https://203.0.113.250:6443'
            cluster.status = cluster.status.replace('IN_PROGRESS', 'COMPLETE')
            cluster.save()


class Helm(ClusterApi):
    """It takes no notice of the servers that a resize names."""
    provides = [{'server_type': 'vm', 'os': 'ubuntu', 'coe': 'kubernetes'}]

    def name_cluster(self, cluster):
        return f'{cluster.name[:30]}-{uuid.uuid4().hex[:12]}'


class Vexxhost(ClusterApi):
    provides = [{'server_type': 'vm', 'os': 'flatcar', 'coe': 'kubernetes'}]

    def name_cluster(self, cluster):
        return f'kube-{uuid.uuid4().hex[:5]}'

    def validate(self, cluster):
        if cluster.cluster_template.network_driver not in ('calico', 'cilium'):
            raise exception.Invalid('Unsupported CNI.')

    def resize_cluster(self, context, cluster, resize_manager, node_count, nodes_to_remove, nodegroup=None):
        """A named server is only marked, and stays until the count falls."""
        for server in servers_of(cluster, nodegroup):
            if server['id'] in (nodes_to_remove or []):
                nova('POST', f"servers/{server['id']}/metadata", metadata={'marked': 'yes'})
        self.begin(cluster)

    def upgrade_cluster(self, context, cluster, cluster_template, *args, **kwargs):
        cluster.labels = {**cluster.labels, 'kube_tag': cluster_template.labels['kube_tag']}
        super().upgrade_cluster(context, cluster, cluster_template, *args, **kwargs)
