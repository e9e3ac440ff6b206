<?xml version="1.0" encoding="UTF-8"?>
<!-- A reader learns of a lost packet from the writer's next heartbeat, and holds back all that follows until then.
     With Fast DDS's default of 3 s, that looks like a camera that has stopped. -->
<profiles xmlns="http://www.eprosima.com/XMLSchemas/fastRTPS_Profiles">
  <data_writer profile_name="fast_repair" is_default_profile="true">
    <times>
      <heartbeatPeriod><sec>0</sec><nanosec>30000000</nanosec></heartbeatPeriod>
    </times>
  </data_writer>
</profiles>
