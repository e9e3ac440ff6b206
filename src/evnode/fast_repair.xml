<?xml version="1.0" encoding="UTF-8"?>
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <!-- The default segment of 512 kB overflows with two full packets, and what does not fit waits for a repair. -->
  <transport_descriptors>
    <transport_descriptor>
      <transport_id>roomy_shared_memory</transport_id>
      <type>SHM</type>
      <segment_size>3000000</segment_size>
    </transport_descriptor>
  </transport_descriptors>
  <!-- A process that starts may miss the answer to its first announcement, and learns of a peer only from the next. -->
  <participant profile_name="fast_discovery" is_default_profile="true">
    <rtps><userTransports><transport_id>roomy_shared_memory</transport_id></userTransports><builtin><discovery_config>
      <leaseAnnouncement><sec>1</sec></leaseAnnouncement>
      <initialAnnouncements><count>20</count><period><sec>0</sec><nanosec>150000000</nanosec></period></initialAnnouncements>
    </discovery_config></builtin></rtps>
  </participant>
  <!-- A reader learns of a lost packet from the writer's next heartbeat, and holds back all that follows until then.
       With Fast DDS's default of 3 s, that looks like a camera that has stopped. -->
  <data_writer profile_name="fast_repair" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>30000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
