<?xml version="1.0" encoding="UTF-8"?>
<!-- fast_repair.xml in the words of Fast DDS 3. -->
<profiles xmlns="http://www.eprosima.com">
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>3000000</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <participant profile_name="fast_discovery" is_default_profile="true">
    <rtps><userTransports><transport_id>roomy_shared_memory</transport_id></userTransports><builtin><discovery_config>
      <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
      <initialAnnouncements><count>20</count><period><sec>0</sec><nanosec>150000000</nanosec></period></initialAnnouncements>
    </discovery_config></builtin></rtps>
  </participant>
  <data_writer profile_name="fast_repair" is_default_profile="true">
    <times>
      <heartbeat_period><sec>0</sec><nanosec>30000000</nanosec></heartbeat_period>
    </times>
  </data_writer>
</profiles>
