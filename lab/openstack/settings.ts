// Each service's configuration. The passwords protect nothing: the services can be reached only inside the lab.
import { GATEWAY } from "../network";
import type { Service } from "./install";

export const PASSWORD = "lab-cloud-password";
export const KEYSTONE = `http://${GATEWAY}:35357/v3`;
export const KEYSTONE_TLS = `https://${GATEWAY}:5443/v3`;

type Sections = Record<string, Record<string, string | number | boolean>>;

const serviceUser = { auth_type: "password", auth_url: KEYSTONE, username: "service", password: PASSWORD };
const auth = {
  ...serviceUser,
  project_name: "service",
  region_name: "RegionOne",
  user_domain_id: "default",
  project_domain_id: "default",
};

function particular(folder: string, files: string, database: (name: string) => string): Record<Service, Sections> {
  const etc = `${folder}/etc`;
  const lib = `${folder}/lib`;
  const volumeTypes = ["docker", "etcd", "boot"].map((use) => [`default_${use}_volume_type`, "__DEFAULT__"] as const);
  return {
    keystone: {
      identity: { password_hash_rounds: 4 },
      cache: { enabled: true, backend: "oslo_cache.dict" },
      token: { expiration: 86400 },
      fernet_tokens: { key_repository: `${lib}/keystone/fernet` },
      fernet_receipts: { key_repository: `${lib}/keystone/fernet` },
      credential: { key_repository: `${lib}/keystone/credential` },
    },
    placement: { placement_database: { connection: database("placement") } },
    glance: {
      DEFAULT: { enabled_backends: "file:file" },
      glance_store: { default_backend: "file" },
      file: { filesystem_store_datadir: `${lib}/glance/images` },
      os_glance_staging_store: { filesystem_store_datadir: `${lib}/glance/staging` },
      os_glance_tasks_store: { filesystem_store_datadir: `${lib}/glance/tasks` },
      paste_deploy: { flavor: "keystone", config_file: `${files}/glance.ini` },
    },
    neutron: {
      DEFAULT: {
        api_paste_config: `${files}/neutron.ini`,
        core_plugin: "ml2",
        service_plugins: "router",
        // Jumbo frames: a VXLAN network gets 8950 unless it asks for less.
        global_physnet_mtu: 9000,
        dhcp_agent_notification: false,
        router_auto_schedule: false,
      },
      ml2: {
        type_drivers: "flat,vxlan",
        tenant_network_types: "vxlan",
        mechanism_drivers: "bind_all",
        extension_drivers: "port_security",
      },
      ml2_type_flat: { flat_networks: "public" },
      ml2_type_vxlan: { vni_ranges: "1:200" },
      nova: auth,
      quotas: { quota_security_group: 100, quota_security_group_rule: 1000 },
    },
    nova: {
      DEFAULT: { my_ip: GATEWAY, compute_driver: "fake.LabDriver", default_schedule_zone: "nova" },
      api_database: { connection: database("nova_api") },
      wsgi: { api_paste_config: `${files}/nova.ini` },
      vnc: { enabled: false },
      quota: { instances: 50, cores: 200, ram: 512000, server_groups: 50 },
      placement: auth,
      neutron: auth,
      cinder: { ...auth, cross_az_attach: false },
      service_user: { ...auth, send_service_user_token: true },
    },
    cinder: {
      DEFAULT: {
        my_ip: GATEWAY,
        api_paste_config: `${files}/cinder.ini`,
        enabled_backends: "fake,east",
        resource_query_filters_file: `${files}/resource_filters.json`,
        scheduler_driver_init_wait_time: 1,
        quota_volumes: 100,
        quota_gigabytes: 10000,
        // The services in one process would all send their heartbeats, and their zones, to the last one's record.
        report_interval: 0,
        service_down_time: 30 * 86400,
      },
      fake: { volume_driver: "labcloud.cinder_driver.Driver" },
      east: { volume_driver: "labcloud.cinder_driver.Driver", backend_availability_zone: "east" },
      nova: auth,
    },
    octavia: {
      oslo_messaging: { topic: "octavia_prov" },
      service_auth: auth,
      certificates: {
        cert_manager: "local_cert_manager",
        storage_path: `${lib}/octavia`,
        ca_certificate: `${etc}/ca.pem`,
        ca_private_key: `${etc}/ca.key`,
      },
      controller_worker: {
        amphora_driver: "amphora_noop_driver",
        compute_driver: "compute_noop_driver",
        network_driver: "real_vip",
        image_driver: "image_noop_driver",
        client_ca: `${etc}/ca.pem`,
        amp_active_wait_sec: 1,
      },
      health_manager: { heartbeat_key: PASSWORD },
    },
    heat: {
      DEFAULT: {
        environment_dir: `${etc}/heat-environment`,
        template_dir: `${lib}/heat`,
        plugin_dirs: `${lib}/heat`,
        auth_encryption_key: "0".repeat(32),
        region_name_for_services: "RegionOne",
        stack_user_domain_name: "heat",
        stack_domain_admin: "heat_admin",
        stack_domain_admin_password: PASSWORD,
      },
      trustee: { ...serviceUser, user_domain_id: "default" },
      clients_keystone: { auth_uri: KEYSTONE },
      paste_deploy: { api_paste_config: `${files}/heat.ini` },
    },
    magnum: {
      DEFAULT: { periodic_interval_max: 2 },
      api: { api_paste_config: `${files}/magnum.ini` },
      keystone_auth: auth,
      certificates: { cert_manager_type: "x509keypair" },
      // By default Magnum asks a public etcd discovery service, and polls each cluster's API.
      cluster: {
        etcd_discovery_service_endpoint_format: `http://${GATEWAY}:9512/new?size=%(size)d`,
        temp_cache_dir: `${lib}/magnum`,
      },
      kubernetes: { health_polling_interval: -1, keystone_auth_default_policy: `${etc}/no-policy.json` },
      cinder_client: { region_name: "RegionOne" },
      drivers: { send_cluster_metrics: false },
      cinder: Object.fromEntries(volumeTypes),
      trust: {
        trustee_domain_name: "magnum",
        trustee_domain_admin_name: "magnum_admin",
        trustee_domain_admin_password: PASSWORD,
      },
    },
  };
}

export function serviceConfig(service: Service, folder: string, files: string): string {
  const database = (name: string): string =>
    `mysql+pymysql://root@localhost/${name}?unix_socket=${folder}/run/db.sock&charset=utf8`;
  const own = particular(folder, files, database)[service];
  const state = `${folder}/lib/${service}`;
  const sections: Sections = {
    database: { connection: database(service), max_pool_size: 20 },
    keystone_authtoken: { ...auth, www_authenticate_uri: KEYSTONE, service_token_roles_required: true },
    oslo_concurrency: { lock_path: state },
    oslo_messaging_notifications: { driver: "noop" },
    ...own,
    // A service is one process, so messages need no broker.
    DEFAULT: { transport_url: "fake:/", state_path: state, use_stderr: true, host: "localhost", ...own.DEFAULT },
  };
  return Object.entries(sections)
    .flatMap(([name, values]) => [`[${name}]`, ...Object.entries(values).map(([key, value]) => `${key} = ${value}`)])
    .join("\n");
}
